#pragma once

#include <boost/intrusive/list.hpp>

namespace weft {

using ListHook =
    boost::intrusive::list_member_hook<boost::intrusive::link_mode<boost::intrusive::normal_link>>;
// Takes its object out of the list when the object goes.
using SelfUnlinkingHook =
    boost::intrusive::list_member_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;

// An intrusive list, which owns nothing and allocates nothing.
template <class T, class Hook, Hook T::*hook>
using List = boost::intrusive::list<T, boost::intrusive::member_hook<T, Hook, hook>,
                                    boost::intrusive::constant_time_size<false>>;

}  // namespace weft
