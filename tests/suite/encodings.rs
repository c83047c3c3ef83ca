//! Text files in encodings other than UTF-8.
