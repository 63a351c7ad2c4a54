# A scripted maker and judge, for trying the spec with no model. The first draft is sent back.
maker:
  - The dashboard will be down for maintenance on 14 March.
  - |
    The dashboard will be down on 14 March from 02:00 to 04:00 UTC, while we move its database.
    The API will keep working. Exports due in those hours will not run, so please start them
    again afterwards.
judge:
  - {passed: false, score: 0.4, reason: It gives only the day., missing: [the hours, the exports]}
  - {passed: true, reason: It gives the hours and what to do about exports.}
