//! Counts the lines that were passed over, for a note.

/// Lines of one kind that were skipped.
#[derive(Clone, Copy, Default)]
pub struct Skipped {
    count: u64,
    first: u64,
}

impl Skipped {
    pub fn add(&mut self, line: u64) {
        self.append(Skipped { count: 1, first: line });
    }

    pub fn append(&mut self, later: Skipped) {
        if self.count == 0 {
            self.first = later.first;
        }
        self.count += later.count;
    }

    pub fn note(self, one: &str, many: &str) -> Option<String> {
        match self.count {
            0 => None,
            1 => Some(format!("line {} was skipped as {one}", self.first)),
            count => Some(format!("{count} lines were skipped as {many}, from line {} on", self.first)),
        }
    }
}
