//! The back ends, tested through their public interface.

mod documents;
