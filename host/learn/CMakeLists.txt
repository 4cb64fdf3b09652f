relspace_layer(learn *.cpp)
target_link_libraries(relspace_learn PUBLIC relspace_runtime)

find_library(svm_library svm REQUIRED)
target_link_libraries(relspace_learn PRIVATE ${svm_library})
