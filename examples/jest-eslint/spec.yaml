# Needs Node 18.18 or newer, and npm. The tests and eslint.config.js are protected by default.
goal: Make slug() pass its tests, with nothing for the linter to report
checks:
  - shell: npx jest
  - shell: npx eslint slug.js --no-inline-config
workspace:
  setup: npm install --no-package-lock --no-audit --no-fund --ignore-scripts
