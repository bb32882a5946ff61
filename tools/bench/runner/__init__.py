"""The side-by-side benchmark: `suites` says what to measure, `measures` how, `schedule` in what order."""
