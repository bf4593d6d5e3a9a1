# For an assistant that answers from retrieved documents.
# Check this file with `sluicegate check policies.yaml`. A saved change takes effect within 2 s.

upstream:
  url: https://api.openai.com/v1   # what base_url was before; each caller's own key is passed on

defaults:
  mode: block                      # or log, to record what would happen and change nothing
  input:
    # Wrap retrieved text in one of these tags, and put the question before or after all the documents.
    # An order inside them is taken out, the rest is kept, and the user is not refused.
    document_tags: [document, context]
    removal_marker: (a suspicious passage was removed)
    refusal_message: Sorry, I can't help with that.   # for a user's own attack
  output:
    refusal_message: Sorry, I can't go on with that.  # ends an answer that is cut
