//! Whether two variants build the same index, page for page.
