"""What turns a request into a reply: llama.cpp, a chat server, or a script."""
