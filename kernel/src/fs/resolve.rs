//! From a path to a node. Links are followed in a loop, since the caller's stack may be small.

use alloc::borrow::Cow;
use alloc::vec::Vec;

use ibrik_platform::files::{Errno, NAME_MAX, PATH_MAX, Path, Result, Target};

use super::State;
use super::tree::{Body, NodeId};

const MAX_LINKS_FOLLOWED: usize = 40;

/// What a call wants of the last name in a path.
#[derive(Clone, Copy)]
pub enum Intent {
    /// The node. A final slash follows a link even where `follow` does not.
    Node { follow: bool },
    /// A file, which the call makes if the name is free.
    NewFile { follow: bool },
    /// The name itself, to add or remove it.
    Name,
}

/// The last step of a path.
pub enum Last {
    Name(Vec<u8>),
    Root,
    Current,
    Parent,
}

/// Where a path ends.
pub struct Place {
    /// The directory in which the last step is taken.
    pub directory: NodeId,
    pub last: Last,
    /// `None` if the last step is a free name.
    pub node: Option<NodeId>,
    pub final_slash: bool,
}

pub fn check_length(path: &[u8]) -> Result<()> {
    match path.len() {
        0 => Err(Errno::ENOENT),
        PATH_MAX.. => Err(Errno::ENAMETOOLONG),
        _ if path.contains(&0) => Err(Errno::EINVAL),
        _ => Ok(()),
    }
}

impl State {
    pub(super) fn resolve(&mut self, path: Path<'_>, intent: Intent) -> Result<Place> {
        check_length(path.bytes)?;
        let mut directory = match path.base {
            Some(base) if !path.bytes.starts_with(b"/") => self.descriptors.get(base)?.node,
            _ => self.working_directory,
        };
        let mut path = Cow::Borrowed(path.bytes);
        'links: for _ in 0..=MAX_LINKS_FOLLOWED {
            if path.starts_with(b"/") {
                directory = NodeId::ROOT;
            }
            let mut rest = &*path;
            while let Some(start) = rest.iter().position(|&byte| byte != b'/') {
                let name = rest[start..].split(|&byte| byte == b'/').next().unwrap_or_default();
                rest = &rest[start + name.len()..];
                let is_last = rest.iter().all(|&byte| byte == b'/');
                let final_slash = is_last && !rest.is_empty();
                let parent = self.tree.directory(directory)?.parent;
                let (node, special) = match name {
                    b"." => (Some(directory), Some(Last::Current)),
                    b".." => (Some(parent), Some(Last::Parent)),
                    _ if final_slash && matches!(intent, Intent::NewFile { .. }) => return Err(Errno::EISDIR),
                    _ if name.len() > NAME_MAX => return Err(Errno::ENAMETOOLONG),
                    _ => (self.tree.child(directory, name)?, None),
                };
                let follow = match intent {
                    Intent::Node { follow } | Intent::NewFile { follow } => follow || !rest.is_empty(),
                    Intent::Name => !is_last,
                };
                if follow
                    && let Some(node) = node
                    && let Body::Link(target) = &self.tree.node(node).body
                {
                    check_length(target)?;
                    path = Cow::Owned([target, rest].concat());
                    continue 'links;
                }
                if is_last {
                    let last = special.unwrap_or_else(|| Last::Name(name.into()));
                    return Ok(Place { directory, last, node, final_slash });
                }
                directory = node.ok_or(Errno::ENOENT)?;
            }
            return Ok(Place { directory, last: Last::Root, node: Some(directory), final_slash: true });
        }
        Err(Errno::ELOOP)
    }

    /// The node at a place, which a final slash requires to be a directory.
    pub(super) fn existing(&mut self, place: &Place) -> Result<NodeId> {
        let node = place.node.ok_or(Errno::ENOENT)?;
        if place.final_slash && !self.tree.node(node).is_directory() { Err(Errno::ENOTDIR) } else { Ok(node) }
    }

    pub(super) fn find(&mut self, target: Target<'_>) -> Result<NodeId> {
        let place = match target {
            Target::Follow(path) => self.resolve(path, Intent::Node { follow: true })?,
            Target::NoFollow(path) => self.resolve(path, Intent::Node { follow: false })?,
            Target::Open(file) => return Ok(self.descriptors.get(file)?.node),
        };
        self.existing(&place)
    }

    pub(super) fn real_path(&mut self, path: Path<'_>) -> Result<Vec<u8>> {
        let place = self.resolve(path, Intent::Node { follow: true })?;
        let node = self.existing(&place)?;
        match &place.last {
            Last::Name(name) => self.tree.path(place.directory, Some(name)),
            _ => self.tree.path(node, None),
        }
    }
}
