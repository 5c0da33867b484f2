//! Enums whose variants have fixed names in files and on the command line.

/// Defines an enum with `ALL`, `name`, `Display` and `FromStr`. Each variant has a name and may have
/// aliases, and parsing ignores case. `$what` says what a value is, for the error message.
macro_rules! named_enum {
    ($(#[$meta:meta])* $visibility:vis enum $type:ident as $what:literal {
        $($(#[$variant_meta:meta])* $variant:ident = $name:literal $(| $alias:literal)*,)+
    }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[cfg_attr(feature = "models", derive(serde::Serialize, serde::Deserialize))]
        #[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
        $visibility enum $type {$(
            $(#[$variant_meta])*
            #[cfg_attr(feature = "models", serde(rename = $name))]
            #[cfg_attr(feature = "cli", value(name = $name $(, alias = $alias)*))]
            $variant,
        )+}

        impl $type {
            /// Every value, in order.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// Its name in files and on the command line.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)+
                }
            }
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(self.name())
            }
        }

        impl std::str::FromStr for $type {
            type Err = $crate::Error;

            fn from_str(text: &str) -> $crate::Result<Self> {
                $(if [$name $(, $alias)*].iter().any(|name| text.eq_ignore_ascii_case(name)) {
                    return Ok(Self::$variant);
                })+
                let names = [$($name),+].join(", ");
                Err($crate::Error::invalid(format!("{text:?} is not {}; use one of {names}", $what)))
            }
        }
    };
}
pub(crate) use named_enum;
