//! The library's one error type.

use std::fmt::{self, Display};
use std::io;

/// Why a job failed. Its message is written for the user: the place, the cause and the cure.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// The data or the settings cannot be used.
    Invalid(String),
    /// The operating system refused.
    Io(io::Error),
    /// A [`Progress`](crate::Progress) asked to stop.
    Cancelled,
    /// Another error, and the file, line or record where it arose.
    At {
        /// Such as `proteins.faa, line 12`.
        place: String,
        /// What went wrong there.
        cause: Box<Error>,
    },
}

/// A result with this library's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// An [`Error::Invalid`].
    pub fn invalid(message: impl Display) -> Self {
        Self::Invalid(message.to_string())
    }

    /// Names where this error arose.
    pub fn at(self, place: impl Display) -> Self {
        Self::At { place: place.to_string(), cause: Box::new(self) }
    }

    /// The error under all of its places.
    pub fn root(&self) -> &Self {
        match self {
            Self::At { cause, .. } => cause.root(),
            other => other,
        }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Invalid(message) => f.write_str(message),
            Self::Io(error) => error.fmt(f),
            Self::Cancelled => f.write_str("cancelled"),
            Self::At { place, cause } => write!(f, "{place}: {cause}"),
        }
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

/// Returns an [`Error::Invalid`] with a formatted message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {{
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::Invalid(format!($($message)+)));
        }
    }};
}
pub(crate) use ensure;
