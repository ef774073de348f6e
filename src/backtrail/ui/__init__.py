"""What all pages and commands share: the frame, sign-in, components and terminal output."""
