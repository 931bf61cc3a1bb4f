//! Which variable of a `.mat` or `.npz` file is meant.

use crate::text::quoted;
use crate::{Array, Cause, Stored, sides};

/// The usual names of A, in order of preference, each with those of its right-hand sides.
const SYSTEMS: [(&str, &[&str]); 2] = [("Problem.A", &["Problem.b"]), ("A", &["b", "B"])];
const MOST_LISTED: usize = 20;

pub struct Variable {
    pub name: String,
    pub contents: Contents,
}

pub enum Contents {
    /// A matrix that was asked for.
    Read(Box<Array<Stored>>),
    /// A matrix that was not.
    Skipped,
    /// Something else: what it is, and what to do about it.
    Unreadable(String),
}

/// Tells by its name whether a variable is to be read.
pub type Wanted<'a> = &'a dyn Fn(&str) -> bool;

/// `scan` lists a file's variables. It reads the likely ones on the way, since listing may mean unpacking.
pub fn read(
    name: Option<&str>,
    mut scan: impl FnMut(Wanted<'_>) -> Result<Vec<Variable>, Cause>,
) -> Result<Array<Stored>, Cause> {
    let likely = name.map_or(SYSTEMS.map(|(a, _)| a).to_vec(), |name| vec![name]);
    let mut variables = scan(&|found| likely.iter().any(|&a| a == found || side_names(a).contains(&found)))?;
    let name = name.map_or_else(|| default_name(&variables), |name| Ok(name.to_owned()))?;
    if variables
        .iter()
        .any(|variable| variable.name == name && matches!(variable.contents, Contents::Skipped))
    {
        variables = scan(&|found| found == name)?;
    }
    let mut array = match take(&mut variables, &name) {
        Some(Contents::Read(array)) => *array,
        Some(Contents::Unreadable(problem)) => return Err(within(&name, Cause::Invalid(problem))),
        _ => {
            return Err(Cause::invalid(format!(
                "no matrix is named {}; {}",
                quoted(&name),
                listed(&variables)
            )));
        }
    };
    let stored_sides = side_names(&name).iter().find_map(|&side| match take(&mut variables, side) {
        Some(Contents::Read(sides)) => Some((side, sides.matrix)),
        _ => None,
    });
    if let Some((side, matrix)) = stored_sides {
        sides::attach(&mut array, matrix, side)?;
    }
    array.variable = Some(name);
    Ok(array)
}

/// Names the variable in which something is wrong.
pub fn within(name: &str, cause: Cause) -> Cause {
    match cause {
        Cause::Invalid(problem) => Cause::invalid(format!("variable {}: {problem}", quoted(name))),
        other => other,
    }
}

fn side_names(a: &str) -> &'static [&'static str] {
    SYSTEMS.iter().find(|(name, _)| *name == a).map_or(&[], |(_, sides)| sides)
}

fn take(variables: &mut Vec<Variable>, name: &str) -> Option<Contents> {
    let index = variables.iter().position(|variable| variable.name == name)?;
    Some(variables.remove(index).contents)
}

fn matrices(variables: &[Variable]) -> Vec<&str> {
    let readable = variables.iter().filter(|variable| !matches!(variable.contents, Contents::Unreadable(_)));
    readable.map(|variable| variable.name.as_str()).collect()
}

fn default_name(variables: &[Variable]) -> Result<String, Cause> {
    // An A that cannot be read is chosen too, lest the b beside it pass for the only matrix.
    let usual = SYSTEMS.iter().find(|(a, _)| variables.iter().any(|variable| variable.name == *a));
    match (usual, &matrices(variables)[..], variables) {
        (Some(&(name, _)), ..) | (None, &[name], _) => Ok(name.to_owned()),
        (None, [], [only]) => Ok(only.name.clone()),
        (None, [], _) => Err(Cause::invalid(listed(variables))),
        _ => Err(Cause::invalid(format!("pick a variable with FILE:NAME; {}", listed(variables)))),
    }
}

fn listed(variables: &[Variable]) -> String {
    let (start, names) = match matrices(variables) {
        _ if variables.is_empty() => return "it holds no variables".into(),
        none if none.is_empty() => (
            "it holds no matrix of numbers, only",
            variables.iter().map(|variable| &*variable.name).collect(),
        ),
        names => ("its matrices are", names),
    };
    let shown: Vec<_> = names.iter().take(MOST_LISTED).map(quoted).collect();
    let more = if names.len() > MOST_LISTED { ", …" } else { "" };
    format!("{start} {}{more}", shown.join(", "))
}
