#include "core/io/permissions.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define ACL_ATTRIBUTE "system.posix_acl_access"
#define SPECIAL_BITS ((mode_t)(S_ISUID | S_ISGID | S_ISVTX))

/* The mode for a file that cannot keep its group or its list: the group and the others get only what both
 * had. A list may have shut out anybody, so then neither gets anything. */
static mode_t without_group(mode_t mode, bool had_acl) {
  const mode_t common = had_acl ? 0 : mode & (mode >> 3) & S_IRWXO;
  return (mode & S_IRWXU) | common << 3 | common;
}

wvi_permissions wvi_permissions_of(const char *path) {
  struct stat facts;
  if (stat(path, &facts) != 0 || !S_ISREG(facts.st_mode)) return (wvi_permissions){0};
  wvi_permissions found = {
      .known = true, .owner = facts.st_uid, .group = facts.st_gid, .mode = facts.st_mode & ALLPERMS};
  const ssize_t bytes = getxattr(path, ACL_ATTRIBUTE, found.acl, sizeof found.acl);
  if (bytes > 0) found.acl_bytes = (size_t)bytes;
  if (bytes < 0 && errno == ERANGE) found.mode = without_group(found.mode, true);
  return found;
}

void wvi_permissions_intersect(wvi_permissions *permissions, const wvi_permissions *other) {
  if (!other->known) return;
  if (!permissions->known) *permissions = *other;
  permissions->mode &= other->mode;
  if (permissions->group == other->group && permissions->acl_bytes == other->acl_bytes &&
      memcmp(permissions->acl, other->acl, other->acl_bytes) == 0)
    return;
  permissions->mode = without_group(permissions->mode, permissions->acl_bytes || other->acl_bytes);
  permissions->acl_bytes = 0;
}

mode_t wvi_permissions_initial_mode(const wvi_permissions *permissions) {
  return permissions->known ? S_IRUSR | S_IWUSR : DEFFILEMODE;
}

static bool set_group(int descriptor, gid_t group) {
  struct stat facts;
  return (fstat(descriptor, &facts) == 0 && facts.st_gid == group) ||
         fchown(descriptor, (uid_t)-1, group) == 0;
}

/* The group comes before the mode that lets it in. The owner comes last, as only an owner may set the rest.
 */
void wvi_permissions_apply(const wvi_permissions *permissions, int descriptor) {
  if (!permissions->known) return;
  (void)fremovexattr(descriptor, ACL_ATTRIBUTE); /* one inherited from the folder */
  const bool has_acl = permissions->acl_bytes > 0;
  const bool kept =
      set_group(descriptor, permissions->group) &&
      (!has_acl || fsetxattr(descriptor, ACL_ATTRIBUTE, permissions->acl, permissions->acl_bytes, 0) == 0);
  const mode_t mode = kept ? permissions->mode : without_group(permissions->mode, has_acl);
  (void)fchmod(descriptor, mode & ~SPECIAL_BITS);
  if (fchown(descriptor, permissions->owner, (gid_t)-1) == 0 && (mode & SPECIAL_BITS))
    (void)fchmod(descriptor, mode);
}
