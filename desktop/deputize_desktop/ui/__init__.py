"""The look of the app, and the parts that pages are made of."""
