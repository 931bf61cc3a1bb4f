//! Lists that grow with the data that has arrived, and fail where `Vec` would abort.

use backsolve_core::{OutOfMemory, ensure_memory};

#[inline]
pub fn push<E>(items: &mut Vec<E>, item: E) -> Result<(), OutOfMemory> {
    make_room(items, 1)?;
    items.push(item);
    Ok(())
}

pub fn extend<E: Copy>(items: &mut Vec<E>, more: &[E]) -> Result<(), OutOfMemory> {
    make_room(items, more.len())?;
    items.extend_from_slice(more);
    Ok(())
}

#[inline]
pub fn make_room<E>(items: &mut Vec<E>, needed: usize) -> Result<(), OutOfMemory> {
    if items.capacity() - items.len() >= needed {
        return Ok(());
    }
    let more = needed.max(items.len() / 4).max(1024);
    let bytes = more * size_of::<E>();
    ensure_memory(bytes)?;
    items.try_reserve_exact(more).map_err(|_| OutOfMemory { bytes })
}
