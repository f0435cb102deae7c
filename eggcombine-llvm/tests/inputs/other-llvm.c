// Stands for another version of LLVM, which has none of the functions that the plug-in calls.
#include <dlfcn.h>
#include <stdio.h>

struct Info {
  void *fields[5];
};

void LLVMGetVersion(unsigned *major, unsigned *minor, unsigned *patch) { *major = 19, *minor = 1, *patch = 7; }

int main(int count, char **arguments) {
  void *plugin = dlopen(arguments[1], RTLD_NOW);
  if (!plugin)
    return fputs(dlerror(), stderr), 2;
  ((struct Info (*)(void))dlsym(plugin, "llvmGetPassPluginInfo"))();
}
