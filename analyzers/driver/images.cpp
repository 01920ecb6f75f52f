// An image that the driver cannot load on this GPU.
#include "analyzers/compiler_log.hpp"
#include "analyzers/driver/checks.hpp"
#include "analyzers/driver/twins.hpp"
#include "analyzers/launches/request.hpp"
#include "base/text.hpp"
#include "model/compatibility.hpp"
#include "model/toolkits.hpp"

namespace cuwhy::images {
namespace {

using Form = ImageFact::Form;

struct Image : ImageFact {
  std::string name;  // "the image", or the file's
};

bool is_load_error(cudaError error) {
  return error == cudaErrorInvalidKernelImage || error == cudaErrorInvalidSource || error == cudaErrorInvalidPtx ||
         error == cudaErrorNoKernelImageForDevice || error == cudaErrorUnsupportedPtxVersion;
}

// The one that the call loads. A CUlibrary's is loaded when it is first used, so a later call may fail for it.
std::optional<Image> image_of(const Inquiry& inquiry) {
  const Call& call = inquiry.call;
  const CodeState& code = inquiry.state.code;
  Address copy = call.get(&op::LoadCode::copy).value_or(0);
  if (!copy && is_load_error(call.error)) {
    const Kernel* kernel = code.kernel(call.kernel.value_or(0));
    const auto* use = call.as_if<op::UseCode>();
    const Module* module = kernel ? code.module_of(*kernel) : use ? code.module(use->module) : nullptr;
    if (module && module->loaded) copy = module->fat_binary;
  }
  if (!copy) return std::nullopt;
  if (!inquiry.probed_image) inquiry.probed_image = inquiry.facts.image(copy);
  const std::optional<ImageFact>& fact = *inquiry.probed_image;
  if (!fact) return std::nullopt;
  return Image{*fact, fact->file.empty() || fact->form == Form::FileName ? "the image" : fact->file};
}

Finding refusal(const Inquiry& inquiry, cudaError expected, std::string summary) {
  const Call& call = inquiry.call;
  if (is_load_error(call.error))
    return (call.error == expected ? Finding::proven : Finding::likely)(call.error, summary);
  const bool loads_now = call.has_trait(Trait::InContext);
  return loads_now ? Finding::proven(expected, std::move(summary)) : Finding::likely(cudaSuccess, std::move(summary));
}

// An image that is GPU code, beside the GPU and the driver.
struct Load {
  Image image;
  const Device& device;
  int driver_version;

  Fit fit() const { return fit_of(image.targets, device.capability(), driver_version); }
  std::string gpu() const { return fmt::format("{} ({})", device.name, sm_name(device.capability())); }
  const Target* bare_ptx() const {
    return image.bare && image.targets.front().kind == CodeKind::Ptx ? image.targets.data() : nullptr;
  }
};

std::optional<Load> load_of(const Inquiry& inquiry) {
  const std::optional<Image> image = image_of(inquiry);
  const Device* device = image && image->form == Form::Code && !image->targets.empty() ? inquiry.device() : nullptr;
  const Environment* environment = inquiry.facts.environment();
  if (!device || device->capability() <= 0) return std::nullopt;
  return Load{*image, *device, environment ? environment->driver.version : 0};
}

// The compiler reads the version before the target.
const Target* too_new_ptx(const Load& load) {
  const Target* ptx = load.bare_ptx();
  if (ptx)
    return load.driver_version > 0 && ptx->ptx_version > ptx_version_of_cuda(load.driver_version) ? ptx : nullptr;
  return load.fit() == Fit::PtxTooNew ? best_target(load.image.targets, load.device.capability(), load.driver_version)
                                      : nullptr;
}

}  // namespace

std::optional<Finding> unreadable_file(const Inquiry& inquiry) {
  const std::optional<Image> image = image_of(inquiry);
  if (!image || image->form != Form::Unreadable || !inquiry.call.has_trait(Trait::FromFile)) return std::nullopt;
  if (image->file.empty()) {
    return proven_or_likely(inquiry, cudaErrorInvalidValue, {cudaErrorFileNotFound},
                            "the file's name is empty, or is text of several lines.")
        .fix("pass a file's path. Load code that is already in memory with cuModuleLoadData.");
  }
  Finding finding =
      Finding::proven(cudaErrorFileNotFound, fmt::format("{} cannot be read: {}.", image->file, image->problem));
  if (image->file.starts_with('/')) return finding.fix("build or install that file, or correct its path.");
  return finding.because("a relative path starts in the folder where the program runs, not where it lies.")
      .fix("pass the file's whole path, or run the program in the folder that has it.");
}

std::optional<Finding> wrong_kind(const Inquiry& inquiry) {
  const std::optional<Image> image = image_of(inquiry);
  if (!image || image->form == Form::Code || unreadable_file(inquiry)) return std::nullopt;
  const auto refused = [&](std::string_view what) {
    return refusal(inquiry, cudaErrorInvalidKernelImage,
                   fmt::format("{} is {}. The driver takes PTX, a cubin or a fat binary.", image->name, what));
  };
  switch (image->form) {
    case Form::FileName:
      return refused(fmt::format("a file's name, \"{}\"", image->file))
          .fix("load a file with cuModuleLoad, or read it and pass its bytes.");
    case Form::Source:
      return refused("CUDA C++ source")
          .fix("compile it first, with nvcc -ptx or nvrtcCompileProgram, and load the result.");
    case Form::HostObject:
      return refused("an object file or program for the host")
          .fix("build it with nvcc -ptx, -cubin or -fatbin, not with -c.");
    case Form::Empty:
      return refused("empty").fix("check that its file was found and read, or that its compilation succeeded.");
    case Form::Other:
      // A later driver may take more.
      if (!inquiry.call.failed() && !inquiry.simulated()) return std::nullopt;
      return refused("of no kind that is known")
          .fix("pass the whole output of nvcc -ptx, -cubin or -fatbin, from its first byte. PTX ends with a zero.");
    default:
      return doubtful(inquiry, fmt::format("{} is damaged: {}.", image->name, image->problem))
          .fix("pass the whole output of the compiler, in memory that lasts until the call returns.");
  }
}

std::optional<Finding> ptx_newer_than_driver(const Inquiry& inquiry) {
  const std::optional<Load> load = load_of(inquiry);
  const Target* ptx = load ? too_new_ptx(*load) : nullptr;
  if (!ptx) return std::nullopt;
  const int driver = load->driver_version;
  Finding finding =
      refusal(inquiry, cudaErrorUnsupportedPtxVersion,
              fmt::format("{} has PTX {}, and the driver, which is for CUDA {}, reads PTX up to {}.", load->image.name,
                          dotted(ptx->ptx_version), version_text(driver), dotted(ptx_version_of_cuda(driver))));
  if (const int own = inquiry.state.runtime_version; own && ptx_version_of_cuda(own) < ptx->ptx_version) {
    finding.because(
        fmt::format("the program was built with CUDA {}, which writes PTX {}, so another compiler made this.",
                    version_text(own), dotted(ptx_version_of_cuda(own))));
  }
  return finding.fix(
      fmt::format("make it with the nvcc or NVRTC of CUDA {} or older, make machine code instead "
                  "(-cubin -arch={}), or install a newer driver.",
                  version_text(driver), sm_name(load->device.capability())));
}

std::optional<Finding> no_code_for_gpu(const Inquiry& inquiry) {
  const std::optional<Load> load = load_of(inquiry);
  if (!load || load->fit() != Fit::None || too_new_ptx(*load)) return std::nullopt;
  const std::vector<Target>& targets = load->image.targets;
  const int capability = load->device.capability();
  if (const Target* ptx = load->bare_ptx()) {
    if (!ptx->architecture) return std::nullopt;
    return refusal(inquiry, cudaErrorInvalidPtx,
                   fmt::format("the PTX's .target is {}{}, which does not run on {}.", sm_name(ptx->architecture),
                               ptx->suffix, load->gpu()))
        .because(misfit_text(*ptx, capability) + ".")
        .fix(fmt::format("compile it with -arch=compute_{}, or for an older GPU.", virtual_architecture(capability)));
  }
  Finding finding = refusal(inquiry, cudaErrorNoKernelImageForDevice,
                            fmt::format("{} was built for {}, and nothing of that runs on {}.", load->image.name,
                                        listed(target_names(targets)), load->gpu()));
  return finding.because(misfit_text(targets.back(), capability) + ".")
      .fix(fmt::format("build it with {}, or load PTX (nvcc -ptx), which the driver compiles for each GPU.",
                       gencode_flag(capability)));
}

std::optional<Finding> invalid_ptx(const Inquiry& inquiry) {
  const std::optional<Load> load = load_of(inquiry);
  if (!load || too_new_ptx(*load) || no_code_for_gpu(inquiry)) return std::nullopt;
  if (const Target* ptx = load->bare_ptx(); ptx && ptx->ptx_version && ptx->ptx_version < first_ptx_version(*ptx)) {
    const std::string target = sm_name(ptx->architecture) + ptx->suffix, first = dotted(first_ptx_version(*ptx));
    return refusal(inquiry, cudaErrorInvalidPtx,
                   fmt::format("the PTX has .version {}, and its .target {} came only with {}.",
                               dotted(ptx->ptx_version), target, first))
        .fix(fmt::format("write .version {}, or name an older target: PTX runs on later GPUs too.", first));
  }
  const std::string& mistake = load->image.problem;
  const bool was_refused = inquiry.call.error == cudaErrorInvalidPtx && inquiry.call.is<op::LoadCode>();
  const std::vector<std::string> log = errors_in_log(was_refused ? inquiry.facts.compiler_log().value_or("") : "");
  const bool is_late = inquiry.call.error == cudaErrorInvalidPtx && !was_refused;
  if (log.empty() && mistake.empty() && !is_late) return std::nullopt;
  const std::string& reason = log.empty() ? mistake : log.front();
  Finding finding = refusal(inquiry, cudaErrorInvalidPtx,
                            fmt::format("the PTX does not compile{}{}.", reason.empty() ? "" : ": ", reason));
  if (is_late) finding.because("a CUlibrary is compiled when it is first used, not when it is loaded.");
  for (std::size_t index = 1; index < log.size(); ++index) finding.because(log[index] + '.');
  return finding.fix(
      fmt::format("mend the PTX, or the inline asm that it came from. ptxas -arch={} FILE lists every mistake.",
                  sm_name(load->device.capability())));
}

}  // namespace cuwhy::images
