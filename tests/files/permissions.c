/* A save keeps the mode, the access control list and the owner of what it replaces. Owners need root. */
#include <glob.h>
#include <grp.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/xattr.h>

#include "checkpoints.h"

#define ACCESS_ACL "system.posix_acl_access"

enum { USER = 54321, GROUP = 54322, COLLEAGUE = 54323 };

static glob_t matching(const char *pattern) {
  glob_t files;
  assert_int_equal(glob(pattern, 0, NULL, &files), 0);
  return files;
}

static void set_all(const char *pattern, mode_t mode, uid_t owner, gid_t group) {
  glob_t files = matching(pattern);
  for (size_t i = 0; i < files.gl_pathc; i++) {
    assert_int_equal(chown(files.gl_pathv[i], owner, group), 0);
    assert_int_equal(chmod(files.gl_pathv[i], mode), 0);
  }
  globfree(&files);
}

static void assert_all(const char *pattern, mode_t mode, uid_t owner, gid_t group) {
  glob_t files = matching(pattern);
  for (size_t i = 0; i < files.gl_pathc; i++) {
    struct stat facts;
    assert_int_equal(stat(files.gl_pathv[i], &facts), 0);
    assert_int_equal(facts.st_mode & 07777, mode);
    assert_int_equal(facts.st_uid, owner);
    assert_int_equal(facts.st_gid, group);
  }
  globfree(&files);
}

#define OURS geteuid(), getegid()

/* Sharded, it has a shard for each entry. */
static wv_dict *entries(int count) {
  wv_dict *d = wv_dict_new(s);
  for (char name[] = "a"; count-- > 0; name[0]++) wv_dict_set(d, name, counting(WV_DIMS(20)));
  return d;
}

static void a_new_file_follows_the_umask_and_an_old_one_keeps_its_mode(void **state) {
  const mode_t mask = umask(027), modes[] = {0600, 0666, 0604, 0750, 01640};
  EACH_FORMAT(f) {
    assert_ok(f->save(entries(1), f->path));
    assert_all("*", 0640, OURS);
    assert_int_equal(symlink(f->path, "link"), 0);
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
      set_all("*", modes[i], OURS);
      assert_ok(f->save(entries((int)i + 1), i % 2 ? "link" : f->path));
      assert_all("*", modes[i], OURS);
    }
    remove_everything();
  }
  umask(mask);
}

static void shards_allow_only_what_all_the_old_ones_did(void **state) {
  assert_ok(save_value(INDEX, 1));
  set_all("*", 0664, OURS);
  set_all(SECOND_SHARD, 0640, OURS);
  assert_ok(save_value(INDEX, 2));
  assert_all("*.safetensors", 0640, OURS);
  assert_all(INDEX, 0664, OURS);

  remove_everything(); /* with no old shards, they follow the file that the index replaces */
  write_file(INDEX, "", 0);
  set_all(INDEX, 0600, OURS);
  assert_ok(save_value(INDEX, 3));
  assert_all("*", 0600, OURS);
}

static void an_access_control_list_is_kept_and_none_is_gained(void **state) {
  const uint32_t nobody = (uint32_t)ACL_UNDEFINED_ID;
  const struct {
    struct posix_acl_xattr_header header;
    struct posix_acl_xattr_entry entries[5];
  } acl = {{POSIX_ACL_XATTR_VERSION},
           {{ACL_USER_OBJ, 6, nobody},
            {ACL_USER, 4, USER},
            {ACL_GROUP_OBJ, 0, nobody},
            {ACL_MASK, 4, nobody},
            {ACL_OTHER, 0, nobody}}};
  EACH_FORMAT(f) {
    for (int had_one = 0; had_one <= 1; had_one++) {
      assert_ok(f->save(entries(2), f->path));
      if (setxattr(".", "system.posix_acl_default", &acl, sizeof acl, 0) != 0) skip();
      glob_t files = matching("*");
      for (size_t i = 0; i < files.gl_pathc && had_one; i++)
        assert_int_equal(setxattr(files.gl_pathv[i], ACCESS_ACL, &acl, sizeof acl, 0), 0);
      globfree(&files);
      if (had_one) assert_int_equal(removexattr(".", "system.posix_acl_default"), 0);
      assert_ok(f->save(entries(3), f->path));
      files = matching("*");
      for (size_t i = 0; i < files.gl_pathc; i++) {
        char got[sizeof acl];
        assert_int_equal(getxattr(files.gl_pathv[i], ACCESS_ACL, got, sizeof got),
                         had_one ? (int)sizeof acl : -1);
        if (had_one) assert_memory_equal(got, &acl, sizeof acl);
      }
      globfree(&files);
      (void)removexattr(".", "system.posix_acl_default");
      remove_everything();
    }
  }
}

int test_permissions(void) {
  if (chown(".", OURS) != 0 || chmod(".", 0700) != 0) return 1; /* so that files do not inherit a group */
  const struct CMUnitTest tests[] = {
      FILE_TEST(a_new_file_follows_the_umask_and_an_old_one_keeps_its_mode),
      FILE_TEST(shards_allow_only_what_all_the_old_ones_did),
      FILE_TEST(an_access_control_list_is_kept_and_none_is_gained),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

static void root_leaves_a_users_file_to_that_user(void **state) {
  EACH_FORMAT(f) {
    assert_ok(f->save(entries(2), f->path));
    set_all("*", 0600, USER, GROUP);
    assert_ok(f->save(entries(3), f->path));
    assert_all("*", 0600, USER, GROUP);
    remove_everything();
  }
}

/* Whether a save by COLLEAGUE, who also belongs to one more group, gives this status. */
static bool colleague_gets(wv_status expected, const file_format *format, gid_t group) {
  const wv_dict *d = entries(3);
  const pid_t child = fork();
  if (child == 0)
    _exit(setgroups(1, &group) != 0 || setgid(COLLEAGUE) != 0 || setuid(COLLEAGUE) != 0 ||
          format->save(d, format->path) != expected);
  return succeeds(child);
}

static void another_user_keeps_the_group_or_gives_its_access_to_nobody(void **state) {
  EACH_FORMAT(f) {
    assert_ok(f->save(entries(2), f->path));
    set_all("*", 0640, USER, GROUP);
    assert_true(colleague_gets(WV_ERR_IO, f, GROUP));
    assert_all("*", 0640, USER, GROUP);

    set_all("*", 0660, USER, GROUP);
    assert_true(colleague_gets(WV_OK, f, GROUP));
    assert_all("*", 0660, COLLEAGUE, GROUP);

    assert_true(colleague_gets(WV_OK, f, COLLEAGUE));
    assert_all("*", 0600, COLLEAGUE, COLLEAGUE);
    assert_int_equal(files_here(), f == formats + SHARDED ? 4 : 1);
    remove_everything();
  }
}

static void a_copy_of_the_index_that_cannot_be_read_keeps_its_shards(void **state) {
  const file_format *f = &formats[SHARDED];
  assert_ok(save_value(f->path, 1));
  set_all("*", 0644, COLLEAGUE, COLLEAGUE);
  copy_file(f->path, "best.json");
  set_all("best.json", 0600, USER, GROUP);
  assert_true(colleague_gets(WV_OK, f, COLLEAGUE));
  assert_int_equal(value_of("best.json"), 1);
}

static void a_user_who_cannot_enter_the_parent_folder_leaves_no_dead_shards(void **state) {
  assert_int_equal(mkdir("inner", 0), 0);
  assert_int_equal(chmod("inner", 0777) | chmod(".", 0700) | chdir("inner"), 0);
  bool saved = true;
  for (int i = 0; i < 2; i++) saved &= colleague_gets(WV_OK, &formats[SHARDED], GROUP);
  assert_int_equal(chdir("..") | chmod(".", 0777), 0);
  assert_true(saved);
  assert_int_equal(files_in("inner"), 4);
}

int test_owners(void) {
  if (geteuid() != 0 || chown(".", USER, GROUP) != 0 || chmod(".", 0777) != 0) return SKIPPED;
  const struct CMUnitTest tests[] = {
      FILE_TEST(root_leaves_a_users_file_to_that_user),
      FILE_TEST(another_user_keeps_the_group_or_gives_its_access_to_nobody),
      FILE_TEST(a_user_who_cannot_enter_the_parent_folder_leaves_no_dead_shards),
      FILE_TEST(a_copy_of_the_index_that_cannot_be_read_keeps_its_shards),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
