"""Small pieces that every layer uses: files, threads, progress and array types."""
