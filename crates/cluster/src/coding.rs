//! Rows of a panel in fewer bytes. Every panel crosses a link before the next can start, so its size sets the time.

use backsolve_core::{MatRef, Real, Scalar};
use bytemuck::{cast_slice, cast_slice_mut};

/// How a panel's entries travel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Coding {
    /// As they are.
    #[default]
    Plain,
    /// In about seven bytes for each double, with no loss. Single precision travels as it is.
    Packed,
    /// In three bytes a real, to which the sender rounds its own too. It is for factors that get refined.
    Squeezed,
}

impl Coding {
    pub(crate) fn packs<T: Scalar>(self, matrix: MatRef<'_, T>) -> bool {
        self == Coding::Packed && size_of::<T::Real>() == 8 && !matrix.is_empty()
    }
}

/// A squeezed row is a unit, and for each real a 24-bit multiple of it: all the high 16 bits, then all the low 8.
/// That is single precision's accuracy beside the row's largest entry, which is all that an elimination keeps.
pub(crate) fn squeezed_bytes<T: Scalar>(len: usize) -> usize {
    (4 + 3 * len * (size_of::<T>() / size_of::<T::Real>())).next_multiple_of(4)
}

/// Adding this leaves the nearest whole number in the low bits.
const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;

#[inline(always)]
pub(crate) fn squeeze<R: Real>(row: &[R], bytes: &mut [u8]) {
    // Bits order like sizes, and put NaN on top.
    let largest = row.iter().map(|entry| (entry.as_f64() as f32).abs().to_bits()).max().unwrap_or(0);
    let unit = f32::from_bits(largest.max(1e-30f32.to_bits())) / ((1 << 23) - 2) as f32;
    let (head, rest) = bytes.split_at_mut(4);
    head.copy_from_slice(&unit.to_ne_bytes());
    let ((high, low), inverse) = (rest.split_at_mut(2 * row.len()), f64::from(unit).recip());
    for ((entry, high), low) in row.iter().zip(cast_slice_mut::<u8, i16>(high)).zip(low) {
        let multiple = (entry.as_f64() * inverse + ROUNDER).to_bits() as i32;
        (*high, *low) = ((multiple >> 8) as i16, multiple as u8);
    }
}

#[inline(always)]
pub(crate) fn expand<R: Real>(bytes: &[u8], row: &mut [R]) {
    let (unit, (high, low)) =
        (bytemuck::pod_read_unaligned::<f32>(&bytes[..4]), bytes[4..].split_at(2 * row.len()));
    for ((entry, &high), &low) in row.iter_mut().zip(cast_slice::<u8, i16>(high)).zip(low) {
        *entry = R::nearest(((i32::from(high) << 8 | i32::from(low)) as f32 * unit).into());
    }
}

/// The bits of a double that lie below its exponent, and the offset that marks an exponent as listed apart.
const FRACTION_BITS: u32 = 52;
const LISTED: u64 = 7;

/// Appends a row of doubles with no loss, in about seven bytes each: after the largest exponent, each one's fraction,
/// its sign, and three bits for how far below that it lies. The exponents that lie further follow the row.
pub(crate) fn pack(row: &[u64], bytes: &mut Vec<u8>) {
    let exponent = |bits: u64| bits >> FRACTION_BITS & 0x7FF;
    let (top, start) = (row.iter().map(|&bits| exponent(bits)).max().unwrap_or(0), bytes.len() + 2);
    bytes.extend((top as u16).to_le_bytes());
    bytes.resize(start + 7 * row.len(), 0);
    for (place, &bits) in (start..).step_by(7).zip(row) {
        let offset = (top - exponent(bits)).min(LISTED);
        let word = bits & ((1 << FRACTION_BITS) - 1) | (bits >> 63 | offset << 1) << FRACTION_BITS;
        bytes[place..place + 7].copy_from_slice(&word.to_le_bytes()[..7]);
        if offset == LISTED {
            bytes.extend((exponent(bits) as u16).to_le_bytes());
        }
    }
}

/// Reads a row from the front of `bytes`, and returns the rest.
pub(crate) fn unpack<'a>(bytes: &'a [u8], row: &mut [u64]) -> &'a [u8] {
    let exponent = |bytes: &[u8]| u64::from(u16::from_le_bytes([bytes[0], bytes[1]]));
    let (top, (words, mut rest)) = (exponent(bytes), bytes[2..].split_at(7 * row.len()));
    for (bits, &[a, b, c, d, e, f, g]) in row.iter_mut().zip(words.as_chunks().0) {
        let word = u64::from_le_bytes([a, b, c, d, e, f, g, 0]);
        let own = match word >> (FRACTION_BITS + 1) {
            LISTED => exponent(rest.split_off(..2).expect("the exponent was listed")),
            offset => top - offset,
        };
        *bits = word & ((1 << FRACTION_BITS) - 1) | own << FRACTION_BITS | (word >> FRACTION_BITS) << 63;
    }
    rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn squeezing_keeps_23_bits_of_the_largest_entry() {
        let mut random = backsolve_core::Random::new(1);
        for (len, size) in [(1, 1.0), (7, 1e-20), (64, 3e30), (5, 0.0)] {
            let row: Vec<f32> = (0..len).map(|_| size * random.uniform::<f32>()).collect();
            let (mut words, mut back) = (vec![0u32; squeezed_bytes::<f32>(len) / 4], vec![f32::NAN; len]);
            squeeze(&row, cast_slice_mut(&mut words));
            expand(cast_slice(&words), &mut back);
            let largest = backsolve_core::vector::norm_max(&row);
            assert!(
                row.iter()
                    .zip(back)
                    .all(|(entry, back)| (entry - back).abs() <= largest * 1.01 * f32::EPSILON)
            );
        }
    }

    #[test]
    fn squeezing_hides_no_nan() {
        for bad in [f32::NAN, f32::INFINITY] {
            let (mut words, mut back) = ([0u32; 3], [0f32; 2]);
            squeeze(&[1.0, bad], cast_slice_mut(&mut words));
            expand(cast_slice(&words), &mut back);
            assert!(!back[1].is_finite());
        }
    }

    #[test]
    fn packing_keeps_every_bit() {
        let mut random = backsolve_core::Random::new(2);
        let plain: Vec<f64> = (0..640).map(|_| random.uniform()).collect();
        let odd = [0.0, -0.0, 5e-324, -f64::MAX, f64::INFINITY, f64::NAN, 1.0, -1e-300];
        let (rows, mut bytes) = ([&plain[..], &odd, &odd[..3], &[]].map(cast_slice::<f64, u64>), Vec::new());
        rows.iter().for_each(|row| pack(row, &mut bytes));
        assert!(bytes.len() < 640 * 7 + 200);
        let rest = rows.iter().fold(&bytes[..], |bytes, &row| {
            let mut back = vec![1; row.len()];
            let rest = unpack(bytes, &mut back);
            assert_eq!(back, row);
            rest
        });
        assert!(rest.is_empty());
    }
}
