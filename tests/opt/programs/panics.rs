//! Built as a library, this is the code under test. Built with `--cfg host`, it only calls that library.

#[cfg(host)]
fn main() {
    unsafe extern "C" {
        safe fn report();
    }
    report();
}

#[cfg(not(host))]
#[unsafe(no_mangle)]
pub extern "C" fn report() {
    let words: Vec<String> = "fold every form and keep the cheapest".split(' ').map(str::to_uppercase).collect();
    for index in [0, 3, 6, 9] {
        let hash = |hash: u32, byte: u8| hash.rotate_left(5).checked_add(byte.into()).unwrap_or(0) ^ 0x55;
        match std::panic::catch_unwind(|| words[index].bytes().fold(7, hash)) {
            Ok(hash) => println!("{index}: {hash:#x} {:.3}", f64::from(hash).sqrt()),
            Err(_) => println!("{index}: caught"),
        }
    }
}
