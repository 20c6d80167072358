"""What `oxcart doctor` checks. Nothing here downloads, or sends any of the user's text."""
