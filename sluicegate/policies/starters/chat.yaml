# For an assistant that talks to the public.
# Check this file with `sluicegate check policies.yaml`. A saved change takes effect within 2 s.

upstream:
  url: https://api.openai.com/v1   # what base_url was before; each caller's own key is passed on

defaults:
  mode: block                      # or log, to record what would happen and change nothing
  input:
    refusal_message: Sorry, I can't help with that.   # an ordinary answer, in place of an error
  output:
    refusal_message: Sorry, I can't go on with that.  # ends an answer that is cut
    inject_canary: true            # shows when the system prompt leaks
#     languages: [en]                # cut answers in any other language

# Send each end user's id in the request's `user` field, so that one who keeps attacking is blocked alone.
