"""What Oxcart needs from the operating system: safe writes and child processes."""
