"""What people would run instead of resultsdb."""
