"""Search in Chinese and English: by keyword, and by embedding."""
