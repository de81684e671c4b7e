"""From a study to its tables: protocols, cross-fitting, controls, multiplicity and verdicts."""
