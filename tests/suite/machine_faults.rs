//! A full disk or a killed process is never blamed on a variant.
