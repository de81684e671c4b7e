"""The architectures. Each maps a `Batch` of patients to a row of outputs for each."""
