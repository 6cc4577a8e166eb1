// Uses DLPack's own structs, from the header DLPACK_HEADER, which comes before or after usmem's.
#ifdef DLPACK_FIRST
#include DLPACK_HEADER
#endif

#include <iostream>
#include <usmem/usmem.hpp>

#include DLPACK_HEADER

namespace {

void print(const char* label, const usmem::Array& array) {
  const auto matrix = array.accessor<const usmem::BFloat16, 2>();
  std::cout << label << ": " << matrix(0, 1) << ' ' << matrix(2, 1) << '\n';
}

template <class Managed>
void round_trip(const char* label, const usmem::Array& array) {
  usmem::DLPackPtr<Managed> managed = usmem::export_dlpack<Managed>(array);
  const DLTensor& tensor = managed->dl_tensor;
  std::cout << label << ": " << (tensor.device.device_type == kDLCPU) << ' '
            << (tensor.dtype.code == kDLBfloat) << ' ' << tensor.strides[1] << '\n';
  print(label, usmem::import_dlpack(std::move(managed)));
}

}  // namespace

int main() try {
  const auto owner = std::make_shared<std::array<usmem::BFloat16, 6>>();
  for (int i = 0; i < 6; ++i) (*owner)[i] = usmem::BFloat16(i);
  std::array<int64_t, 2> shape{3, 2};
  std::array<int64_t, 2> strides{1, 3};
  DLTensor tensor{owner->data(), {kDLCPU, 0},    2, {kDLBfloat, 16, 1},
                  shape.data(),  strides.data(), 0};
  {
    const usmem::Array view = usmem::view_dlpack(tensor, owner);
    shape = {1, 1};
    print("view", view);
    std::cout << "owners: " << owner.use_count() << '\n';
    round_trip<DLManagedTensor>("legacy", view);
#ifdef DLPACK_MAJOR_VERSION
    round_trip<DLManagedTensorVersioned>("versioned", view);
#endif
    const auto never_consumed = usmem::export_dlpack<DLManagedTensor>(view);
  }
  std::cout << "owners: " << owner.use_count() << '\n';

  tensor.dtype.lanes = 3;
  try {
    usmem::view_dlpack(tensor, owner);
  } catch (const usmem::Error& error) {
    std::cout << usmem_status_name(error.status()) << ", owners: " << owner.use_count() << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
