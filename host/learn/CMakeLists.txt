find_package(Eigen3 3.3 REQUIRED NO_MODULE)

relspace_layer(learn *.cpp)
target_link_libraries(relspace_learn PUBLIC relspace_runtime PRIVATE Eigen3::Eigen)

find_library(svm_library svm REQUIRED)
target_link_libraries(relspace_learn PRIVATE ${svm_library})
