"""What people look at: terminal tables, tree drawings and plots."""
