"""The RuleFit engine: candidate rules, solvers, selection and importance."""
