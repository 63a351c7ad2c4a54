name: agent-maker
description: Claude Code does the work, and looprun decides when it is done.

# To try it with no account: looprun spec.yaml --agent "python3 scripted_agent.py"
agent:
  preset: claude
  args: [--allowedTools, "Bash(python3 -m unittest *)"]
  timeout: 10m

goal: Make `parse` in durations.py understand hours, minutes and seconds, as its tests ask.

checks:
  - shell: python3 -m unittest

budget: {steps: 4, time: 30m}
