//! Sets of Linux capabilities.

use std::sync::LazyLock;

/// The capabilities' names, in the order of their numbers.
const NAMES: &str = "CHOWN DAC_OVERRIDE DAC_READ_SEARCH FOWNER FSETID KILL SETGID SETUID SETPCAP LINUX_IMMUTABLE \
    NET_BIND_SERVICE NET_BROADCAST NET_ADMIN NET_RAW IPC_LOCK IPC_OWNER SYS_MODULE SYS_RAWIO SYS_CHROOT SYS_PTRACE \
    SYS_PACCT SYS_ADMIN SYS_BOOT SYS_NICE SYS_RESOURCE SYS_TIME SYS_TTY_CONFIG MKNOD LEASE AUDIT_WRITE AUDIT_CONTROL \
    SETFCAP MAC_OVERRIDE MAC_ADMIN SYSLOG WAKE_ALARM BLOCK_SUSPEND AUDIT_READ PERFMON BPF CHECKPOINT_RESTORE";
static BY_NUMBER: LazyLock<Vec<&str>> = LazyLock::new(|| NAMES.split(' ').collect());

/// A set of Linux capabilities, one bit for each.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Capabilities(u64);

impl Capabilities {
    pub(crate) const ALL: Self = Self(u64::MAX);

    /// Names that the kernel does not know count for nothing.
    pub(crate) fn named<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        let number = |name: &str| {
            let name = name.trim_start_matches("CAP_");
            BY_NUMBER.iter().position(|known| known.eq_ignore_ascii_case(name))
        };
        Self(names.into_iter().filter_map(number).fold(0, |bits, number| bits | 1 << number))
    }

    /// Those that a program cannot start without, from its `security.capability` attribute.
    pub(crate) fn demanded_by(attribute: &[u8]) -> Self {
        let word =
            |at: usize| attribute.get(at..at + 4).and_then(|it| it.try_into().ok()).map_or(0, u32::from_le_bytes);
        let is_effective = word(0) & 1 == 1;
        Self(if is_effective { u64::from(word(4)) | u64::from(word(12)) << 32 } else { 0 })
    }

    pub(crate) fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub(crate) fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub(crate) fn names(self) -> impl Iterator<Item = &'static str> {
        BY_NUMBER.iter().copied().enumerate().filter(move |(number, _)| self.0 >> number & 1 == 1).map(|(_, name)| name)
    }

    pub(crate) fn has(self, name: &str) -> bool {
        self.names().any(|known| known == name)
    }

    pub(crate) fn is_empty(self) -> bool {
        self.names().next().is_none()
    }
}
