//! Works out the command and environment that a systemd service starts with.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::environment::{self, expand, is_name};
use super::root::{HostRoot, file_name, join};
use super::system;

/// The folders that hold units. The first to have a unit wins.
const FOLDERS: [&str; 5] = [
    "/etc/systemd/system",
    "/run/systemd/system",
    "/usr/local/lib/systemd/system",
    "/lib/systemd/system",
    "/usr/lib/systemd/system",
];

/// Some text, and the file that gives it.
#[derive(Clone)]
pub(super) struct TextFromFile {
    pub(super) text: String,
    pub(super) path: String,
}

/// A service's command, environment and working folder, with its drop-ins applied.
#[derive(Default)]
pub(super) struct SystemdService {
    pub(super) path: String,
    pub(super) environment: BTreeMap<String, TextFromFile>,
    pub(super) working_folder: String,
    words: Vec<TextFromFile>,
}

/// The services that are enabled.
pub(super) fn enabled(root: &HostRoot) -> BTreeSet<String> {
    let folders = FOLDERS.iter().flat_map(|folder| root.list(folder));
    let wanted = folders.filter(|it| it.ends_with(".wants") || it.ends_with(".requires")).flat_map(|it| root.list(&it));
    wanted.filter(|path| path.ends_with(".service")).map(|path| file_name(&path).into()).collect()
}

/// The services that have a file, but for templates and aliases.
pub(super) fn installed(root: &HostRoot) -> BTreeSet<String> {
    let is_alias = |path: &str| root.link(path).is_some_and(|target| !target.ends_with(file_name(path)));
    let paths = FOLDERS.iter().flat_map(|folder| root.list(folder));
    let services = paths.filter(|path| path.ends_with(".service") && !path.ends_with("@.service") && !is_alias(path));
    services.map(|path| file_name(&path).into()).collect()
}

impl SystemdService {
    /// Reads a unit and its drop-ins. `None` if there is no such unit, or it is masked.
    pub(super) fn read(root: &HostRoot, name: &str) -> Option<Self> {
        let (stem, instance) = name.trim_end_matches(".service").split_once('@').unzip();
        let names = Vec::from_iter([name.to_owned()].into_iter().chain(stem.map(|stem| format!("{stem}@.service"))));
        let paths = || names.iter().flat_map(|name| FOLDERS.map(|folder| join(folder, name)));
        let is_masked = |path: &str| root.link(path).is_some_and(|target| target == Path::new("/dev/null"));
        let path = paths().find(|path| is_masked(path) || root.has(path)).filter(|path| !is_masked(path))?;
        let mut drop_ins = BTreeMap::new();
        for file in paths().flat_map(|unit| root.list(&format!("{unit}.d"))).filter(|it| it.ends_with(".conf")) {
            drop_ins.entry(file_name(&file).to_owned()).or_insert(file);
        }

        let mut service = Self { path: path.clone(), ..Self::default() };
        let mut command = None;
        let mut environment_files = Vec::new();
        for file in [path].into_iter().chain(drop_ins.into_values()).filter(|file| !is_masked(file)) {
            let given = |text: &str| TextFromFile { text: text.into(), path: file.clone() };
            for (key, value) in settings(&root.text(&file).unwrap_or_default()) {
                let value = with_specifiers(root, &value, instance.unwrap_or_default());
                match (key.as_str(), value.is_empty()) {
                    ("Environment", true) => service.environment.clear(),
                    ("Environment", false) => {
                        let words = split(root, &given(&value));
                        let pairs = words.iter().filter_map(|word| word.split_once('='));
                        service.environment.extend(pairs.map(|(name, value)| (name.into(), given(value))));
                    }
                    ("EnvironmentFile", true) => environment_files.clear(),
                    ("EnvironmentFile", false) => environment_files.push(value),
                    ("ExecStart", _) => command = Some(given(value.trim_start_matches(['-', '@', '+', '!']))),
                    ("WorkingDirectory", _) => service.working_folder = value.trim_start_matches('-').into(),
                    _ => {}
                }
            }
        }
        // These override `Environment`, wherever they stand.
        for file in &environment_files {
            service.load(root, file);
        }
        service.words = command.map(|command| service.words_of(root, &command)).unwrap_or_default();
        Some(service)
    }

    /// Stands in for a unit that was not found.
    pub(super) fn assumed(root: &HostRoot, environment_files: &[&str], command: &str) -> Self {
        let mut service = Self::default();
        for file in environment_files {
            service.load(root, file);
        }
        service.words = service.words_of(root, &TextFromFile { text: command.into(), path: String::new() });
        service
    }

    fn load(&mut self, root: &HostRoot, setting: &str) {
        let path = setting.trim_start_matches('-');
        let text = if setting.starts_with('-') { root.text_if_there(path) } else { root.text(path) };
        let variables = environment::parse_file(&text.unwrap_or_default()).into_iter();
        self.environment.extend(variables.map(|(name, text)| (name, TextFromFile { text, path: path.into() })));
    }

    fn words_of(&self, root: &HostRoot, command: &TextFromFile) -> Vec<TextFromFile> {
        let mut written = split(root, command);
        let is_shell = written.first().is_some_and(|first| matches!(file_name(first), "sh" | "bash" | "dash"));
        let script = written.iter().skip_while(|word| !(word.starts_with('-') && word.ends_with('c'))).nth(1);
        if is_shell && let Some(script) = script {
            written = split(root, &TextFromFile { text: script.replace("$$", "$"), path: command.path.clone() });
        }
        let value_of = |name: &str, bracket: Option<char>| {
            let is_reference = bracket == Some('{') || (is_shell && bracket.is_none());
            is_reference.then(|| self.environment.get(name).map_or("", |it| it.text.as_str()))
        };
        let mut words = Vec::new();
        for word in written {
            let bare = word.strip_prefix('$').filter(|name| is_name(name));
            let braced = word.strip_prefix("${").and_then(|it| it.strip_suffix('}')).filter(|name| is_name(name));
            let variable = bare.or(braced).and_then(|name| self.environment.get(name));
            let path = &variable.unwrap_or(command).path;
            let texts = if bare.is_some() || (braced.is_some() && is_shell) {
                variable.map(|variable| split(root, variable)).unwrap_or_default()
            } else {
                vec![expand(&word, value_of)]
            };
            words.extend(texts.into_iter().map(|text| TextFromFile { text, path: path.clone() }));
        }
        words
    }

    /// The program's path and the words after it, whatever wraps it.
    pub(super) fn command(&self, program: &str) -> Option<(&str, &[TextFromFile])> {
        let is_value = |at: usize| at > 0 && self.words[at - 1].text == "--name";
        let is_program = |text: &str| file_name(text) == program && !text.contains(['=', ':']);
        let at = (0..self.words.len()).find(|&at| is_program(&self.words[at].text) && !is_value(at))?;
        Some((&self.words[at].text, &self.words[at + 1..]))
    }

    pub(super) fn starts(&self, programs: &[&str]) -> bool {
        self.words.first().is_some_and(|first| programs.contains(&file_name(&first.text)))
    }
}

fn split(root: &HostRoot, given: &TextFromFile) -> Vec<String> {
    let words = root.or_note(shlex::split(&given.text), &given.path, "a quote is not closed");
    words.unwrap_or_else(|| given.text.split_whitespace().map(String::from).collect())
}

/// The keys and values of the `[Service]` section.
fn settings(text: &str) -> Vec<(String, String)> {
    let mut settings = Vec::new();
    let mut whole = String::new();
    let mut is_service = false;
    for line in text.lines().map(str::trim).filter(|line| !line.starts_with(['#', ';'])).chain([""]) {
        if let Some(start) = line.strip_suffix('\\') {
            whole.extend([start, " "]);
            continue;
        }
        let line = std::mem::take(&mut whole) + line;
        if line.starts_with('[') {
            is_service = line == "[Service]";
        } else if is_service && let Some((key, value)) = line.split_once('=') {
            settings.push((key.trim().into(), value.trim().into()));
        }
    }
    settings
}

fn with_specifiers(root: &HostRoot, value: &str, instance: &str) -> String {
    if !value.contains('%') {
        return value.into();
    }
    let host = system::hostname_as_written(root).unwrap_or_default();
    let known = [("%H", host.as_str()), ("%i", instance), ("%I", instance), ("%S", "/var/lib"), ("%E", "/etc")];
    let replaced = |part: &str| known.iter().fold(part.to_owned(), |text, (mark, meant)| text.replace(mark, meant));
    Vec::from_iter(value.split("%%").map(replaced)).join("%")
}
