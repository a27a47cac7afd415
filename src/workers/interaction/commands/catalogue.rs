//! The read-only commands: what each takes, and the command line that it becomes.

use super::parameter::Kind::{Character, Choice, FieldList, Flag, Integer, Line, Path, Paths};
use super::parameter::{Parameter, optional, required};

pub struct Command {
    pub name: &'static str,
    pub description: &'static str,
    /// In the order of the schema, and of the checks.
    pub parameters: &'static [Parameter],
    /// Words separated by spaces. `$name` stands for the words of that parameter, if any.
    pub template: &'static str,
}

const PATH: Parameter = required("path", Path);
const DIRECTORY: Parameter = optional("path", Path);
const LINES: Parameter = optional("lines", Integer { min: 1, max: 1000, default: 20 });
const IGNORE_CASE: Parameter = optional("ignoreCase", Flag).behind("-i");

const ENTRY_TYPE: Parameter = optional(
    "type",
    Choice {
        options: &[("file", "f"), ("directory", "d")],
        default: None,
        rule: "be file or directory",
    },
)
.behind("-type");

const METRIC: Parameter = optional(
    "metric",
    Choice {
        options: &[("lines", "-l"), ("words", "-w"), ("bytes", "-c")],
        default: Some("-l"),
        rule: "be lines, words, or bytes",
    },
);

const fn max_depth(default: i64) -> Parameter {
    optional("maxDepth", Integer { min: 0, max: 32, default })
}

pub const COMMANDS: [Command; 14] = [
    Command {
        name: "grep",
        description: "Search workspace files for lines that match a pattern.",
        parameters: &[
            required("pattern", Line),
            required("paths", Paths),
            optional("recursive", Flag).behind("-R"),
            IGNORE_CASE,
            optional("fixedStrings", Flag).behind("-F"),
        ],
        template: "-n $recursive $ignoreCase $fixedStrings -- $pattern $paths",
    },
    Command {
        name: "ls",
        description: "List the entries of a workspace directory.",
        parameters: &[DIRECTORY, optional("all", Flag).behind("-a")],
        template: "-1 $all -- $path",
    },
    Command {
        name: "cat",
        description: "Read a workspace file.",
        parameters: &[PATH],
        template: "-- $path",
    },
    Command {
        name: "find",
        description: "Find files and directories below a workspace path, by name pattern or type.",
        parameters: &[DIRECTORY, optional("name", Line).behind("-name"), ENTRY_TYPE, max_depth(8)],
        template: "$path -maxdepth $maxDepth $type $name -print",
    },
    Command {
        name: "head",
        description: "Read the first lines of a workspace file.",
        parameters: &[PATH, LINES],
        template: "-n $lines -- $path",
    },
    Command {
        name: "tail",
        description: "Read the last lines of a workspace file.",
        parameters: &[PATH, LINES],
        template: "-n $lines -- $path",
    },
    Command {
        name: "wc",
        description: "Count the lines, words or bytes of a workspace file.",
        parameters: &[PATH, METRIC],
        template: "$metric -- $path",
    },
    Command {
        name: "sort",
        description: "Print the lines of a workspace file in sorted order.",
        parameters: &[
            PATH,
            optional("reverse", Flag).behind("-r"),
            optional("numeric", Flag).behind("-n"),
            optional("unique", Flag).behind("-u"),
        ],
        template: "$reverse $numeric $unique -- $path",
    },
    Command {
        name: "uniq",
        description: "Print a workspace file with adjacent repeated lines merged.",
        parameters: &[PATH, optional("count", Flag).behind("-c"), IGNORE_CASE],
        template: "$count $ignoreCase -- $path",
    },
    Command {
        name: "cut",
        description: "Print chosen fields, such as 1,3-5, from each line of a workspace file.",
        parameters: &[
            PATH,
            optional("delimiter", Character).behind("-d"),
            required("fields", FieldList),
        ],
        template: "$delimiter -f $fields -- $path",
    },
    Command {
        name: "stat",
        description: "Show the size, mode and times of a workspace path.",
        parameters: &[PATH],
        template: "-- $path",
    },
    Command {
        name: "file",
        description: "Identify the kind of content in a workspace file.",
        parameters: &[PATH],
        template: "-- $path",
    },
    Command {
        name: "du",
        description: "Show the disk usage of a workspace path, in KiB.",
        parameters: &[PATH, max_depth(1)],
        template: "-k -d $maxDepth -- $path",
    },
    Command {
        name: "pwd",
        description: "Print the path of the workspace.",
        parameters: &[],
        template: "",
    },
];
