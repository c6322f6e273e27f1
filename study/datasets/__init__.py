"""From files to arrays: readers, the image cache and the split builders."""
