//! A doubly linked list whose nodes lie in the memory that they describe, since the allocator cannot allocate.

use core::ptr::NonNull;

pub struct Node<T> {
    previous: Option<NonNull<Node<T>>>,
    next: Option<NonNull<Node<T>>>,
    pub value: T,
}

impl<T> Node<T> {
    /// Makes a node, in no list, at `address`.
    ///
    /// # Safety
    /// `address` is aligned, unused memory that is large enough.
    pub unsafe fn place(address: usize, value: T) -> NonNull<Self> {
        // SAFETY: the caller's promise.
        unsafe {
            let node = Self::at(address);
            node.write(Self { previous: None, next: None, value });
            node
        }
    }

    /// # Safety
    /// `address` is not zero.
    pub unsafe fn at(address: usize) -> NonNull<Self> {
        // SAFETY: the caller's promise.
        unsafe { NonNull::new_unchecked(address as *mut Self) }
    }
}

pub struct List<T> {
    first: Option<NonNull<Node<T>>>,
}

// SAFETY: a list owns its nodes.
unsafe impl<T: Send> Send for List<T> {}

impl<T> List<T> {
    pub const fn new() -> Self {
        Self { first: None }
    }

    pub fn first(&self) -> Option<NonNull<Node<T>>> {
        self.first
    }

    pub fn iter(&self) -> impl Iterator<Item = &Node<T>> {
        // SAFETY: the nodes of a list are valid for as long as they are in it.
        let follow = |link: Option<NonNull<Node<T>>>| link.map(|node| unsafe { node.as_ref() });
        core::iter::successors(follow(self.first), move |node| follow(node.next))
    }

    /// # Safety
    /// `node` is in no list, and stays valid until it is removed.
    pub unsafe fn push(&mut self, mut node: NonNull<Node<T>>) {
        // SAFETY: `node` is valid by the caller's promise, and the first node because it is in the list.
        unsafe {
            node.as_mut().previous = None;
            node.as_mut().next = self.first;
            if let Some(mut next) = self.first.replace(node) {
                next.as_mut().previous = Some(node);
            }
        }
    }

    /// # Safety
    /// `node` is in this list.
    pub unsafe fn remove(&mut self, node: NonNull<Node<T>>) {
        // SAFETY: the node and its neighbours are in the list, and so valid.
        unsafe {
            let Node { previous, next, .. } = *node.as_ref();
            match previous {
                Some(mut previous) => previous.as_mut().next = next,
                None => self.first = next,
            }
            if let Some(mut next) = next {
                next.as_mut().previous = previous;
            }
        }
    }
}
