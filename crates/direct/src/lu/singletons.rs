//! Pivots that are alone in their row or column, and so change no other entry.

use crate::pattern::Lists;
use crate::tree::NONE;

/// Takes such pivots until none is left. Returns the step of each row and of each column, [`NONE`] for those that
/// remain, and the number of steps.
pub(super) fn peel(rows: &Lists, columns: &Lists) -> ([Vec<usize>; 2], usize) {
    let sides = [rows, columns];
    let mut steps = sides.map(|side| vec![NONE; side.len()]);
    let mut counts = sides.map(|side| side.iter().map(<[_]>::len).collect::<Vec<_>>());
    let mut alone = Vec::new();
    for (side, counts) in counts.iter().enumerate() {
        alone.extend((0..counts.len()).rev().filter(|&line| counts[line] == 1).map(|line| (side, line)));
    }
    let mut taken = 0;
    while let Some((side, line)) = alone.pop() {
        let other = 1 - side;
        let partner = sides[side].get(line).iter().find(|&&k| steps[other][k] == NONE);
        let Some(&partner) = partner.filter(|_| steps[side][line] == NONE) else { continue };
        (steps[side][line], steps[other][partner]) = (taken, taken);
        taken += 1;
        for &crossing in sides[other].get(partner) {
            counts[side][crossing] -= 1;
            if counts[side][crossing] == 1 {
                alone.push((side, crossing));
            }
        }
    }
    (steps, taken)
}
