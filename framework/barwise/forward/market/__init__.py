"""Today's data beside what the accounts saw last time: closed bars, revisions and listings."""
