package image

// SetHost makes the store take root for the machine's file system.
func (s *Store) SetHost(root string) { s.host = root }
