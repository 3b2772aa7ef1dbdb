//! Routes messages and keys to the panes, and lays the screen out. There is no I/O here, and drawing only reads.

#[cfg(test)]
mod changes_tests;
mod comments;
#[cfg(test)]
mod comments_tests;
mod deck;
mod drafting;
mod draw;
mod input;
mod lists;
#[cfg(test)]
mod overview_tests;
mod reviewing;
mod root;
#[cfg(test)]
mod screen_tests;
mod sheets;
mod stray;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod time_tests;
mod typing;
#[cfg(test)]
mod typing_tests;
mod undoing;
mod verbs;

pub use self::draw::draw;
pub use self::root::App;
