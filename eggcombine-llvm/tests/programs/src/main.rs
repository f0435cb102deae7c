#[inline(never)]
fn mix(x: u32, y: u32, z: u32) -> u32 {
    (x ^ y).wrapping_add(z).wrapping_add((x & y) << 1)
}

fn main() {
    let numbers = "17 x 4096 -1 99999999999 31".split(' ').filter_map(|word| word.parse::<u32>().ok());
    let start = std::env::args().count() as u32;
    println!("{}", numbers.fold(start, |state, number| mix(state, number, state.wrapping_mul(state))));
}
