//! Reads rpm's SQLite database.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::{Connection, OpenFlags};

use super::root::{HostRoot, join};

const FOLDERS: [&str; 3] = ["/var/lib/rpm", "/usr/lib/sysimage/rpm", "/usr/share/rpm"];
const OLDER_FORMATS: [(&str, &str); 2] = [("Packages", "Berkeley DB"), ("Packages.db", "ndb")];
const LARGEST_DATABASE: u64 = 2 << 30;

const NAME: u32 = 1000;
const VERSION: u32 = 1001;
const RELEASE: u32 = 1002;
const EPOCH: u32 = 1003;

/// Each installed package's name, with its `[EPOCH:]VERSION-RELEASE`.
pub(super) fn installed(root: &HostRoot) -> Option<Vec<(String, String)>> {
    let find = |name| FOLDERS.iter().map(|folder| join(folder, name)).find(|path| root.has(path));
    let Some(path) = find("rpmdb.sqlite") else {
        match OLDER_FORMATS.into_iter().find_map(|(name, format)| Some((find(name)?, format))) {
            Some((path, format)) => root.note(&path, format!("rpm's {format} format is not supported")),
            None if root.has("/var/lib/dpkg/status") => {}
            None => root.note("/var/lib", "it holds no database of dpkg or rpm"),
        }
        return None;
    };
    let size = root.noting(&path, root.open(&path)?.metadata())?.len();
    root.or_note((size <= LARGEST_DATABASE).then_some(()), &path, "over the limit of 2 GiB")?;
    let log = format!("{path}-wal");
    if root.metadata(&log).is_some_and(|log| log.len() > 0) {
        root.note(&log, "it may hold changes that are not yet in the database");
    }
    let headers = headers(&root.noting(&path, root.resolve(&path))?).ok().filter(|headers| !headers.is_empty());
    let headers = root.or_note(headers, &path, "not a database of installed packages")?;
    let packages = headers.into_iter().filter_map(|it| root.or_note(it, &path, "a package's header is damaged"));
    // rpm stores its trusted keys as packages.
    Some(packages.filter(|(name, _)| name != "gpg-pubkey").collect())
}

fn headers(path: &Path) -> rusqlite::Result<Vec<Option<(String, String)>>> {
    // Even a read-only connection makes `-shm` and `-wal` files, unless it is immutable.
    let address = format!("file:{}?immutable=1", percent_encode(path.as_os_str().as_bytes(), NON_ALPHANUMERIC));
    let database = Connection::open_with_flags(address, OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI)?;
    // A view of that name could compute for ever.
    database.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW, false)?;
    let mut query = database.prepare("SELECT blob FROM Packages ORDER BY hnum")?;
    query.query_map([], |row| Ok(row.get_ref(0)?.as_blob().ok().and_then(package)))?.collect()
}

/// The name and version in a header, which is two counts, then entries of tag, type, offset and
/// count, then the data. All are big-endian.
fn package(header: &[u8]) -> Option<(String, String)> {
    let number = |bytes: &[u8], at: usize| Some(u32::from_be_bytes(*bytes.get(at..)?.first_chunk()?));
    let (entries, data) = header.get(8..)?.split_at_checked((number(header, 0)? as usize).checked_mul(16)?)?;
    let field = |tag| data.get(number(entries.chunks(16).find(|it| number(it, 0) == Some(tag))?, 8)? as usize..);
    let text = |tag| std::ffi::CStr::from_bytes_until_nul(field(tag)?).ok()?.to_str().ok();
    let epoch = field(EPOCH).and_then(|it| number(it, 0)).map(|epoch| format!("{epoch}:")).unwrap_or_default();
    Some((text(NAME)?.into(), format!("{epoch}{}-{}", text(VERSION)?, text(RELEASE)?)))
}
