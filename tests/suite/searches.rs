//! The default searches, and builds that leave nothing to search.
