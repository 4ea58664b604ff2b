//! The parts of one stack that matter to a thread pool.

use std::rc::Rc;

use advisor_stacks::{CodeAddress, Role, Written};

/// What a worker's stack has in common with that of the thread that gave it the job.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Clue {
    /// Both run this function: an OpenMP region, or an instance of rayon's or TBB's generic code.
    Function(CodeAddress),
    /// The job is written in this file and function, from which the other called the pool.
    Home((String, String)),
    /// Nothing but the time.
    Time,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Part {
    /// Not on a pool's thread.
    Outside,
    /// A worker with no job.
    Idle,
    /// A worker, whose job starts at this frame.
    Job(usize),
}

/// Outermost first.
pub struct Shape {
    pub addresses: Vec<CodeAddress>,
    pub roles: Vec<Rc<Role>>,
    pub part: Part,
}

impl Shape {
    pub fn new(addresses: Vec<CodeAddress>, roles: Vec<Rc<Role>>) -> Self {
        let first_own = roles.iter().position(|role| role.own.is_some());
        let mut above = roles.iter().take(first_own.unwrap_or(usize::MAX));
        // A thread of rayon's that waits for one job runs others, which need not belong to it.
        let part = if let Some(start) = roles.iter().rposition(|role| role.starts_job) {
            Part::Job(start)
        } else if let Some(last) = above.clone().rposition(|role| role.is_pool_library) {
            let has_job = first_own.is_some() || roles[last + 1..].iter().any(|role| role.is_pools);
            let first = above.position(|role| role.is_pool_library).unwrap_or(last);
            let start = roles[first..].iter().position(|role| !role.is_pool_library);
            start.filter(|_| has_job).map_or(Part::Idle, |start| Part::Job(first + start))
        } else if first_own.is_none() && roles.iter().any(|role| role.seeks_job) {
            Part::Idle
        } else {
            Part::Outside
        };
        Self { addresses, roles, part }
    }

    pub fn start(&self) -> usize {
        if let Part::Job(start) = self.part { start } else { 0 }
    }

    /// Whether it is in the pool's own waiting, as at a barrier.
    pub fn is_waiting(&self) -> bool {
        let mut outwards = self.roles.iter().rev().take_while(|role| role.own.is_none());
        let innermost = outwards.clone().find(|role| role.is_pools);
        innermost.is_some_and(|role| role.is_pool_library)
            || outwards
                .find(|role| role.seeks_job || role.starts_job)
                .is_some_and(|it| it.seeks_job)
    }

    /// The job's first frame of the program's own.
    pub fn body(&self) -> Option<&Written> {
        self.roles[self.start()..].iter().find_map(|role| Some(&role.own.as_ref()?[0]))
    }

    /// For a job, best first, each with the first frame that is kept when it is followed.
    pub fn clues_sought(&self) -> Vec<(Clue, usize)> {
        let start = self.start();
        let head = self.roles[start..].split_inclusive(|role| role.own.is_some()).next();
        let functions = head.into_iter().flatten().map(|role| Clue::Function(role.function));
        let home = self.body().map(|body| Clue::Home(body.home.clone()));
        let time = self.body().is_none_or(|body| !body.is_in_body).then_some(Clue::Time);
        functions.zip(start..).chain(home.into_iter().chain(time).map(|it| (it, start))).collect()
    }

    /// For each way in which it calls a pool: how many frames a job would borrow, and the call.
    pub fn clues_given(&self) -> Vec<(Clue, usize, &Written)> {
        let (mut clues, mut functions) = (Vec::new(), Vec::new());
        let (mut caller, mut is_in_pool) = (None, false);
        for (index, role) in self.roles.iter().enumerate().skip(self.start()) {
            let is_entry = if role.is_pools {
                !role.is_pool_library
            } else {
                is_in_pool && role.own.is_some()
            };
            if let Some(caller) = caller.filter(|_| is_entry && !functions.contains(&role.function))
            {
                clues.push((Clue::Function(role.function), index, caller));
            }
            functions.push(role.function);
            is_in_pool = role.ends_in_pool || is_in_pool && role.own.is_none();
            let Some([_, innermost]) = &role.own else { continue };
            caller = Some(innermost);
            let callee = self.roles.get(index + 1).filter(|callee| callee.is_pools);
            if role.ends_in_pool || callee.is_some() {
                let frames = index + 1 + usize::from(callee.is_some_and(|it| it.own.is_none()));
                clues.push((Clue::Home(innermost.home.clone()), frames, innermost));
                clues.extend((self.part == Part::Outside).then_some((
                    Clue::Time,
                    frames,
                    innermost,
                )));
            }
        }
        clues
    }
}
