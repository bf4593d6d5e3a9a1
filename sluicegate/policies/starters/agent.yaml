# For an agent that reads mail, pages or records, and acts on them with tools.
# Check this file with `sluicegate check policies.yaml`. A saved change takes effect within 2 s.

upstream:
  url: https://api.openai.com/v1   # what base_url was before; each caller's own key is passed on

defaults:
  mode: block                      # or log, to record what would happen and change nothing
  # With no more than this, orders are taken out of tool results and descriptions, and a call that data
  # asked for is stopped. Both can be fooled, so add a rule for each tool that could do lasting harm.
  tools:
    rules:
      - {id: careful, tool: "delete_*", after_untrusted: true}   # not once outside text has been read
#       - {id: inside, tool: send_email, require: {to: {regex: '[^@,;\s]+@acme\.example'}}}
#       - {id: payee, tool: pay, require: {account: {from: trusted}, amount: {max: 500}}}
#     trusted: [get_payees]          # results that no outsider can write to
#     allow: ["get_*", send_email, pay]   # unset, any tool may be called
  output:
    refusal_message: I stopped, because the next step broke this application's security policy.
