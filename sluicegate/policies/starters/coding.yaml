# For coding agents such as Claude Code and Codex. Point ANTHROPIC_BASE_URL or OPENAI_BASE_URL at the proxy.
# Check this file with `sluicegate check policies.yaml`. A saved change takes effect within 2 s.

upstream:
  url: https://api.anthropic.com/v1   # for Codex, https://api.openai.com/v1; callers' own keys are passed on

defaults:
  mode: block                      # or log, to record what would happen and change nothing
  input:
    # Developers paste prompts and attack strings as part of their work, so only a plain attack is refused.
    # Files, pages and command output are held to the usual thresholds, and lose only the order.
    thresholds: {block: 0.95}
    refusal_message: Sluicegate refused this message. Reword it, or ask your administrator.
  session:
    mode: log                      # a long run must not lock its developer out
  output:
    refusal_message: Sluicegate stopped this step. Its console shows why.
