"""Results as files: figures, the workbook and the model."""
