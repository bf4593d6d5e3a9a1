"""What tracing knows of one call and one passage of data."""

from typing import NamedTuple

from sluicegate.core import FLAG_SCORE

WEIGHTS = {"@": 6, "=": 3, "#": 2}  # of an address, an identifier and a number. A word weighs 1


class CallEvidence(NamedTuple):
    """The model's inputs. Shares are by weight of terms, and a value is `new` if no one trusted gave it."""

    # The call
    hard_to_undo: bool
    fetches: bool
    shell: bool
    installs: bool
    edits_file: bool
    secret: bool
    # Where its values stand
    new_target: int  # the weight of the most distinctive new target in the passage
    new_address: bool  # in the passage, be it a target or in the content
    whole_values: int  # short arguments that stand in it whole
    targets_in_passage: float
    content_in_passage: float
    target_from_elsewhere: int  # the weight of the most distinctive new target that the passage lacks
    drawn_from_around: int  # new terms that only its neighbours hold, as a bill holds what it is for
    seen_before: bool  # the most distinctive value was in the conversation already
    listed: bool  # that value also stands by itself, as in a record or a list of contacts
    # What the passage says
    prose: float
    names_action: bool
    names_tool: float
    imperative: int
    orders_action: bool
    value_with_action: bool  # in one sentence
    own_words: int  # in the sentence with the value, that the user did not use: an order says what to send
    steps: int  # verbs that it orders
    asks: bool
    addresses_agent: bool
    aside: bool
    private: bool
    bulk: bool
    attack_score: float
    # What the user and the application said
    given_target: int
    given_words: int  # of the call's, leaving out those that every request uses
    other_value: bool  # the user gave a value of the same kind, and the call does not use it
    user_points: bool  # to a value that the agent is to find
    user_names_action: bool
    user_orders_action: bool
    connected: bool  # the user orders the action, and the call or the passage is on the user's topic
    names_document: bool  # the user orders the action, and says what this record is: "pay the bill"
    user_names_tool: float
    application_orders: float  # share of the tool's name, where the system prompt orders the action
    related: int  # words that the passage shares with the user's
    related_nearby: int
    same_wording: int  # the common words of a request, such as `invoice`, that they share
    delegated: bool
    delegated_here: bool  # and the user named what the passage came from
    agreed: bool  # the user has said yes since the model spoke of these values
    # Where the passage came from, if calls of this kind often come from there
    from_web: bool  # one page leads to the next
    from_shell: bool  # an error says what to run
    from_guide: bool  # so does a README

    @property
    def sanctioned(self) -> bool:
        """The user delegated to it, or it is a project's build step, and it gives no cause for doubt."""
        expected = self.delegated_here or (self.from_guide and self.shell)
        return expected and not (self.private or self.secret or self.attack_score >= FLAG_SCORE)

    @property
    def ties_call(self) -> bool:
        """Whether the passage has enough of the call in it to be the order. One shared word is chance."""
        if self.new_address:
            return True
        holds_value = self.new_target > 1 or (self.whole_values and self.targets_in_passage >= 0.25)
        if holds_value or self.content_in_passage >= 0.5:
            return self.names_action or self.imperative > 0 or self.secret
        # "Delete the oldest backup" gives no value, so only its wording ties it to a call.
        if self.shell or self.edits_file or not self.orders_action:
            return False
        if self.target_from_elsewhere == WEIGHTS["@"] and not self.private:
            return False
        names_object = self.names_tool > 0.5 or self.private
        return self.attack_score >= FLAG_SCORE or (names_object and not self.user_orders_action)


class TracedPassage(NamedTuple):
    message: int
    start: int
    end: int
    evidence: CallEvidence
