//! Internal to Advisor, with no stable interface.
